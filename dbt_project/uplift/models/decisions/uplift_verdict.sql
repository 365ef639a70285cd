{% set selects = {} %}
{% for plan in uplift.plans() %}
    {% do selects.update({plan.name: uplift.current_verdict(plan)}) %}
{% endfor %}
{{ uplift.union_experiments(selects, dict(dict({'state': 'text', 'headline': 'text'}, **uplift.verdict_totals()), built_at='timestamp')) }}
