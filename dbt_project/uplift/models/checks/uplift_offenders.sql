{% set selects = {} %}
{% for plan in uplift.plans() %}
    {% do selects.update({plan.name: uplift.offenders(plan)}) %}
{% endfor %}
{{ uplift.union_experiments(selects, {'check_name': 'text', 'unit_id': 'text', 'round': 'text'}) }}
