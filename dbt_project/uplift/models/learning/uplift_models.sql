{% set selects = {} %}
{% for plan in uplift.plans('model') %}
    {% set select %}
        select
            *,
            model_version = max(model_version) over () as is_newest,
            position = 0 as is_deciding,
            held_out_artifact is not null as is_refitted
        from ({{ uplift.step(plan, 'model') }}) as stored
    {% endset %}
    {% do selects.update({plan.name: select}) %}
{% endfor %}
{{ uplift.union_experiments(selects, {
    'model': 'text', 'model_version': 'integer', 'learner': 'text', 'is_newest': 'boolean', 'is_deciding': 'boolean',
    'is_refitted': 'boolean', 'trained_at': 'timestamp', 'training_units': 'bigint', 'summary': 'text',
}) }}
