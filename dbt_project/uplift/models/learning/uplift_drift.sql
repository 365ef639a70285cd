{% set selects = {} %}
{% for plan in uplift.plans('model') if plan.audience %}
    {% do selects.update({plan.name: uplift.drift(plan)}) %}
{% endfor %}
{{ uplift.union_experiments(selects, {
    'kind': 'text', 'name': 'text', 'arm': 'text', 'units': 'bigint', 'psi': 'double', 'status': 'text',
    'training_missing_share': 'double', 'missing_share': 'double', 'model_version': 'integer',
}) }}
