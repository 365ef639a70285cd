-- One row per exposure. Like any real log, it repeats some customers and puts a few in both variants.
with carts as (
    select * from {{ ref('sim_customers') }} where has_abandoned_cart
)

select user_id, variant, abandoned_at as assigned_at
from carts

union all

select
    user_id,
    case when user_id % 1000 = 0 then 'reminder' else variant end as variant,
    abandoned_at + interval '1' day as assigned_at
from carts
where user_id % 20 = 0
