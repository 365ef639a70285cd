{# The effect along the features that move the deciding model's scores most, in the bins stored with that model. #}

{# The evidence with a row for each such feature and the unit's bin of it, or none where the scores are constant. #}
{% macro binned_evidence(plan) %}
    {% set facts = 'select * from (' ~ uplift.model_facts(plan) ~ ') as facts where model = ' ~ uplift.text(uplift.learner_names(plan)[0]) %}
    {% set leading %}
        select name, sum(value) as importance from ({{ facts }}) as facts
        where kind = 'importance' group by name having max(value) >= 0.05 order by importance desc, name limit 4
    {% endset %}
    {% set names = uplift.fetch_once(leading) | map(attribute='name') | list %}
    {% if not names %}
        {{ return(none) }}
    {% endif %}
    {% set sample, own, kept = uplift.one_in(uplift.count_units(plan) // 1000000), uplift.compared_columns(), [] %}
    {% for name in own %}
        {% do kept.append('uplift_' ~ name) %}
    {% endfor %}
    {% set units %}(
        select
            {%- for name in names %} frame.{{ uplift.quote(name) }},{% endfor %}
            {%- for name in own %} evidence.{{ name }} as uplift_{{ name }}{{ ',' if not loop.last }}{% endfor %}
        from ({{ uplift.deciding_evidence(plan) }} and is_ranked and score is not null and {{ sample }}) as evidence
        inner join ({{ uplift.step(plan, 'frame') }} where {{ sample }}) as frame on {{ uplift.same_row(plan, 'frame', 'evidence') }}
    ) as units{% endset %}
    {% set select %}
        select
            {%- for name in own %} uplift_{{ name }} as {{ name }},{% endfor %}
            feature, {{ uplift.bin_of('observed') }} as bin, bins.low, bins.high, bins.level, observed.number
        from (
            select {{ kept | join(', ') }}, feature, level, {{ uplift.finite('number') }} as number
            from ({{ uplift.feature_values(units, names, uplift.columns_of(uplift.step_relation(plan, 'frame')), kept) }}) as feature_values
        ) as observed
        left join ({{ facts }} and kind = 'feature_bin') as bins on bins.name = observed.feature and {{ uplift.is_in_bin('observed') }}
    {% endset %}
    {{ return(uplift.keep(select)) }}
{% endmacro %}


{% macro compared_columns() %}
    {{ return(['arm', 'side', 'score', 'outcome', 'probability', 'outcome_control', 'outcome_treated', 'cluster', 'sampling_weight']) }}
{% endmacro %}


{% macro feature_bins(binned) %}
    {%- if binned %}
    select
        arm, feature, bin, low as bin_low, high as bin_high,
        case bin when 0 then '(missing)' when 1 then '(other)' else level end as level,
        sum(sampling_weight * number) / sum(sampling_weight) as mean_feature, sum(sampling_weight * score) / sum(sampling_weight) as mean_score
    from ({{ binned }}) as binned
    group by arm, feature, bin, low, high, level
    {%- else %}
    {{ uplift.literal_rows([], uplift.feature_bins_columns()) }}
    {%- endif %}
{% endmacro %}


{% macro feature_bins_columns() %}
    {{ return(uplift.typed(text='arm feature level', bigint='bin', double='bin_low bin_high mean_feature mean_score')) }}
{% endmacro %}


{# The same rows as the units of the family `feature` in `effects`. #}
{% macro compared_bins(binned, rankings) %}
    select rankings.ranking, side, {{ uplift.as_double(0) }} as score, outcome, probability, outcome_control, outcome_treated, cluster, sampling_weight
    from ({{ binned }}) as binned
    inner join ({{ rankings }}) as rankings on rankings.family = 'feature' and rankings.arm = binned.arm
        and rankings.segment = binned.feature and rankings.level = {{ uplift.as_text('binned.bin') }}
{% endmacro %}
