{% set selects = {} %}
{% for plan in uplift.plans('spend_curve') %}
    {% do selects.update({plan.name: uplift.deciding_rankings(plan)}) %}
{% endfor %}
{{ uplift.ranking_cuts_query(
    uplift.union_experiments(selects, {
        'model': 'text', 'arm': 'text', 'lower_is_better': 'boolean', 'direction': 'double', 'cost': 'double', 'value': 'double',
    }),
    'select * from ' ~ ref('uplift_gain_curve'),
    'select * from ' ~ ref('uplift_bucket_effects') ~ ' where buckets = 10',
) }}
