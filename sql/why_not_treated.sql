-- How many units get each action, for what reason, and at what cost?
select experiment, action, detail, count(*) as units, sum(cost) as expected_cost
from uplift_decisions
group by experiment, action, detail
order by experiment, units desc
