{% set selects = {} %}
{% for plan in uplift.plans('overlap') %}
    {% do selects.update({plan.name: uplift.propensity_histogram_query(uplift.nuisance_rows(plan), uplift.step(plan, 'overlap'))}) %}
{% endfor %}
{{ uplift.union_experiments(selects, {
    'arm': 'text', 'arm_received': 'text', 'propensity_low': 'double', 'propensity_high': 'double',
    'n_units': 'bigint', 'n_left_out': 'bigint',
}) }}
