-- How do the units with the highest predicted effect differ from those with the lowest?
select experiment, model, arm, feature, level, mean_most_affected, mean_least_affected
from uplift_clan
where p_value_corrected < 0.05
order by experiment, model, arm, feature, level
