-- One row per simulated customer. The experiment never reads it: `loyalty` is what the models have to discover.
with numbers as (
    {{ dbt.generate_series(var('shop_customers', 100000)) }}
),

customers as (
    select cast(generated_number as integer) as user_id from numbers
)

select
    user_id,
    {{ uplift.unit_draw('loyalty', 'user_id') }} as loyalty,
    {{ uplift.unit_draw('cart', 'user_id') }} < 0.9 as has_abandoned_cart,
    case when {{ uplift.unit_draw('variant', 'user_id') }} < 0.5 then 'holdout' else 'reminder' end as variant,
    {{ uplift.literal('2026-02-01', 'timestamp') }}
        + {{ uplift.unit_hash('abandoned', 'user_id') }} % (22 * 24 * 60) * interval '1' minute as abandoned_at
from customers
