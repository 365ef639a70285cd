-- The list to send, most valuable first. Without an audience it holds the experiment's own units, in hindsight.
select experiment, unit_id, action, reason, expected_uplift, cost, expected_profit, policy_version
from uplift_decisions
where detail = 'picked'
order by experiment, expected_profit desc, unit_id
