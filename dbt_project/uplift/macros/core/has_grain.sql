{# Fails on each combination of `columns` that more than one row has. #}
{% test has_grain(model, columns) %}
{%- if not uplift.is_served() %}
select * from (select 1 as uplift_none) as no_rows where 1 = 0
{%- else %}
select {{ columns | join(', ') }}, count(*) as row_count
from {{ model }}
group by {{ columns | join(', ') }}
having count(*) > 1
{%- endif %}
{% endtest %}
