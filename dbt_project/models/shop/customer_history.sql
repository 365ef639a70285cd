-- One row per customer and version, as a dbt snapshot keeps them. Some upgrade only after their assignment.
with customers as (
    select
        user_id,
        case {{ uplift.unit_hash('country', 'user_id') }} % 4 when 0 then 'DE' when 1 then 'FR' else 'GB' end as country,
        cast(date '2025-08-01' - cast({{ uplift.unit_hash('signup', 'user_id') }} % 1000 as integer) * interval '1' day as date) as signed_up_on,
        case when {{ uplift.unit_draw('upgrade', 'user_id') }} < loyalty * loyalty
            then {{ uplift.literal('2025-09-01', 'timestamp') }} + user_id % 180 * interval '1' day
        end as upgraded_at
    from {{ ref('sim_customers') }}
)

select user_id, 'free' as plan, country, signed_up_on, {{ uplift.as_timestamp('signed_up_on') }} as dbt_valid_from, upgraded_at as dbt_valid_to
from customers

union all

select user_id, 'plus' as plan, country, signed_up_on, upgraded_at as dbt_valid_from, null as dbt_valid_to
from customers
where upgraded_at is not null
