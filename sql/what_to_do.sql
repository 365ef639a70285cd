-- What is the verdict, and what does the list earn against treating nobody?
select experiment, state, headline, policy, evidence, treated_units, cost, profit, profit_low, profit_high
from uplift_verdict
order by experiment
