-- Which model ranks best, and is its lead more than chance?
select experiment, arm, place, model, rate_qini, rate_qini_low, rate_qini_high, versus_best, versus_response
from uplift_leaderboard
order by experiment, arm, place
