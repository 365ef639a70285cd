-- One row per order. A reminder wins back occasional customers and puts off the best ones, who buy most without it.
with customers as (
    select * from {{ ref('sim_customers') }}
),

fortnights as (
    {{ dbt.generate_series(12) }}
),

chances as (
    select
        customers.*,
        cast(fortnights.generated_number as integer) as fortnight,
        {{ uplift.unit_draw('order', "user_id * 100 + cast(fortnights.generated_number as integer)") }} as draw
    from customers
    cross join fortnights
),

orders as (
    select user_id, loyalty, abandoned_at - (fortnight * 14 - 7) * interval '1' day as ordered_at, fortnight
    from chances
    where draw < 0.7 * loyalty * loyalty

    union all

    select user_id, loyalty, abandoned_at + (1 + user_id % 150) * interval '1' hour as ordered_at, 0 as fortnight
    from customers
    where has_abandoned_cart
        and {{ uplift.unit_draw('return', 'user_id') }} < 0.03 + 0.22 * loyalty * loyalty
            + case when variant = 'reminder' then 0.06 - 0.15 * loyalty * loyalty else 0 end
)

select
    user_id,
    ordered_at,
    cast(15 + 30 * loyalty + 40 * {{ uplift.unit_draw('amount', 'user_id * 100 + fortnight') }} as decimal(8, 2)) as amount
from orders
where ordered_at < {{ uplift.literal('2026-03-01', 'timestamp') }}
