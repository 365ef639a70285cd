{% set selects = {} %}
{% for plan in uplift.plans('model') %}
    {% set select %}
        select
            scores.*,
            stored.uplift_threshold,
            stored.baseline_threshold,
            {{ uplift.response_group_formula('uplift', 'outcome_control', 'uplift_threshold', 'baseline_threshold') }} as response_group
        from ({{ uplift.learned_scores(plan) }}) as scores
        inner join (
            select
                model,
                model_version,
                {{ uplift.uplift_threshold_formula(uplift.literal(plan.groups.uplift, 'double'), 'control_mean') }} as uplift_threshold,
                coalesce({{ uplift.literal(plan.groups.baseline, 'double') }}, control_mean) as baseline_threshold
            from ({{ uplift.step(plan, 'model') }}) as versions
            where is_binary and learner <> 'response'
        ) as stored on stored.model = scores.model and stored.model_version = scores.model_version
    {% endset %}
    {% do selects.update({plan.name: select}) %}
{% endfor %}
{{ uplift.union_experiments(selects, {
    'model': 'text', 'arm': 'text', 'unit_id': 'text', 'round': 'text', 'split': 'text', 'response_group': 'text',
    'uplift': 'double', 'outcome_control': 'double', 'uplift_threshold': 'double', 'baseline_threshold': 'double',
    'model_version': 'integer', 'built_at': 'timestamp',
}) }}
