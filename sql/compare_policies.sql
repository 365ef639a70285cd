-- Which policy is recommended, and what does each earn against treating nobody?
select
    experiment,
    policy,
    is_recommended,
    share_treated,
    profit_per_unit,
    profit_per_unit_low,
    profit_per_unit_high,
    best_blanket,
    advantage_per_unit,
    advantage_per_unit_low,
    advantage_per_unit_high
from uplift_policy
order by experiment, is_recommended desc, profit_per_unit desc, policy
