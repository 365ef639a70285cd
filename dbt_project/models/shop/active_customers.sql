-- One row per customer with a cart open now: those to decide for.
select user_id
from {{ ref('sim_customers') }}
where {{ uplift.unit_draw('active', 'user_id') }} < 0.2
