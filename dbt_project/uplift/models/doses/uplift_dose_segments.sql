{% set selects = {} %}
{% for plan in uplift.plans('dose_saturation') %}
    {% do selects.update({plan.name: uplift.dose_segments(plan)}) %}
{% endfor %}
{{ uplift.union_experiments(selects, {
    'segment': 'text', 'level': 'text', 'n_units': 'bigint', 'saturated_share': 'double',
    'mean_saturation_dose': 'double', 'total_saturation_dose': 'double', 'mean_ceiling': 'double', 'total_ceiling': 'double',
    'mean_best_dose': 'double', 'total_best_dose': 'double', 'mean_best_effect': 'double', 'total_best_effect': 'double',
}) }}
