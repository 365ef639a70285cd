{% set columns = {
    'model': 'text', 'arm': 'text', 'unit_id': 'text', 'round': 'text', 'split': 'text', 'uplift': 'double',
    'outcome_control': 'double', 'outcome_treated': 'double', 'uplift_low': 'double', 'uplift_high': 'double',
    'model_version': 'integer', 'built_at': 'timestamp',
} %}
{% set selects = {} %}
{% for plan in uplift.plans() if plan.trains or plan.scores %}
    {% set parts = [uplift.learned_scores(plan)] if plan.trains else [] %}
    {% set parts = parts + ([uplift.supplied_scores(plan)] if plan.scores else []) %}
    {% set select %}
        {%- for part in parts %}
        {{ 'union all' if not loop.first }}
        select {{ columns | join(', ') }} from ({{ part }}) as scores
        {%- endfor %}
    {% endset %}
    {% do selects.update({plan.name: select}) %}
{% endfor %}
{{ uplift.union_experiments(selects, columns) }}
