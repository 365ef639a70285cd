-- The furthest point of the curve that a budget reaches while spending is expected to gain. Put yours in place of 500.
with affordable as (
    select *, row_number() over (partition by experiment order by point desc) as from_last
    from uplift_spend_curve
    where spend <= 500 and (is_expected_to_gain or point = 0)
)

select experiment, spend, share_treated, effect, profit, profit_low, profit_high
from affordable
where from_last = 1
order by experiment
