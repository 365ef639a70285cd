{# Effects on the further outcomes, on ratios, and on those whom the treatment reaches: overall, and in the deciding score's tenths. #}

{% macro add_outcome_effects(plan) %}
    {% set units, terms = uplift.units_with_outcomes(plan), uplift.outcome_terms(plan) %}
    {% set select %}
        select
            terms.*,
            groups.arm,
            groups.bucket,
            dense_rank() over (order by groups.arm, coalesce(groups.bucket, 0)) as group_id,
            cast(row_number() over (order by terms.number, groups.arm, coalesce(groups.bucket, 0)) as integer) as ranking,
            terms.number as family,
            0 as split,
            {{ uplift.as_double(0) }} as origin,
            {{ 'true' if plan.observational else 'false' }} as is_observational,
            {{ uplift.as_double(0) }} as instability
        from ({{ uplift.literal_rows(terms, uplift.typed(integer='number', text='outcome_name label term')) }}) as terms
        cross join (select distinct arm, bucket from ({{ units }}) as units) as groups
    {% endset %}
    {% set rankings, selects = uplift.keep(select), [] %}
    {% for term in terms %}
        {% set select %}
            select
                rankings.ranking,
                cast(case when {{ term.is_known }} then side else 2 end as {{ uplift.type('smallint') }}) as side,
                {{ uplift.as_double(0) }} as score,
                {%- for name in ('outcome', 'outcome_control', 'outcome_treated') + (('denominator',) if term.denominator else ()) %}
                {{ uplift.as_double(term[name] or 'null') }} as {{ name }},
                {%- endfor %}
                probability, sampling_weight, cluster
            from ({{ units }}) as units
            inner join ({{ rankings }}) as rankings
                on rankings.number = {{ term.number }} and rankings.arm = units.arm and coalesce(rankings.bucket, 0) = coalesce(units.bucket, 0)
        {% endset %}
        {% do selects.append('select ranking, side, score, outcome, outcome_control, outcome_treated, probability, sampling_weight, cluster from ('
            ~ (uplift.linearised_ratios_query(select) if term.denominator else select) ~ ') as term_rows') %}
    {% endfor %}
    {% set select %}
        select
            rankings.outcome_name, rankings.label, rankings.term, rankings.arm, rankings.bucket, rankings.group_id, grouped.*,
            (select max(model_version) from ({{ uplift.step(plan, 'arms') }}) as arms) as model_version, {{ uplift.built_at() }} as built_at
        from ({{ uplift.measure_groups(plan, selects | join(' union all '), rankings).groups }}) as grouped
        inner join ({{ rankings }}) as rankings on rankings.ranking = grouped.ranking
    {% endset %}
    {% set effects = uplift.keep(select) %}
    {% do uplift.add_part('outcome_effects', effects ~ ' where outcome_name is not null') %}
    {% if plan.assignments.received %}
        {% set select %}
            select labels.arm, labels.bucket, labels.model_version, labels.built_at, received.*
            from ({{ uplift.received_effects_query(effects ~ ' where term is not null') }}) as received
            inner join ({{ effects }} where term = 'reached') as labels on labels.group_id = received.group_id
        {% endset %}
        {% do uplift.add_part('received', select) %}
    {% endif %}
{% endmacro %}


{# What to compare between the arms, as SQL over `units_with_outcomes`. #}
{% macro outcome_terms(plan) %}
    {% set terms, places = [], {'outcome': 0, plan.outcome.name: 0} %}
    {% for further in plan.further %}
        {% set n = loop.index %}
        {% do places.update({further.name: n}) %}
        {% do terms.append({
            'outcome_name': further.name, 'label': (further.source and further.source.label) or further.name, 'term': 'reached' if further.kind == 'received' else none,
            'is_known': 'is_known_' ~ n, 'outcome': 'outcome_' ~ n, 'outcome_control': 'control_' ~ n, 'outcome_treated': 'treated_' ~ n,
        }) %}
    {% endfor %}
    {% for name, other in plan.ratios.items() %}
        {% set above, below = places[other.ratio[0]], places[other.ratio[1]] %}
        {% do terms.append({'outcome_name': name, 'label': other.label or name, 'is_known': 'is_known_' ~ above ~ ' and is_known_' ~ below,
            'outcome': 'outcome_' ~ above, 'denominator': 'outcome_' ~ below}) %}
    {% endfor %}
    {% if plan.assignments.received %}
        {% set n = places.received %}
        {% do terms.extend([
            {'term': 'outcome', 'is_known': 'true', 'outcome': 'outcome_0', 'outcome_control': 'control_0', 'outcome_treated': 'treated_0'},
            {'term': 'sum', 'is_known': 'true', 'outcome': 'outcome_0 + outcome_' ~ n,
                'outcome_control': 'coalesce(control_0, 0) + coalesce(control_' ~ n ~ ', 0)', 'outcome_treated': 'coalesce(treated_0, 0) + coalesce(treated_' ~ n ~ ', 0)'},
            {'term': 'product', 'is_known': 'true', 'outcome': 'outcome_0 * outcome_' ~ n},
        ]) %}
    {% endif %}
    {% for term in terms %}
        {% do term.update(number=loop.index) %}
    {% endfor %}
    {{ return(terms) }}
{% endmacro %}


{# The deciding rows with every outcome and its predictions: once with no `bucket`, and once more in their tenth. #}
{% macro units_with_outcomes(plan) %}
    {% set is_on_treated = plan.effect_on == 'treated' %}
    {% set select %}
        select
            evidence_0.arm, evidence_0.side, evidence_0.cluster, evidence_0.sampling_weight,
            {{ 'overlap.target_probability' if is_on_treated else 'evidence_0.probability' }} as probability,
            case when evidence_0.is_ranked then evidence_0.score end as score
            {%- for n in range(plan.further | length + 1) %},
            evidence_{{ n }}.side <> 2 as is_known_{{ n }},
            evidence_{{ n }}.outcome as outcome_{{ n }},
            evidence_{{ n }}.outcome_control as control_{{ n }},
            evidence_{{ n }}.outcome_{{ 'control' if is_on_treated else 'treated' }} as treated_{{ n }}
            {%- endfor %}
        from ({{ uplift.deciding_evidence(plan) }}) as evidence_0
        {%- for further in plan.further %}{% set alias = 'evidence_' ~ loop.index %}
        left join ({{ uplift.step(uplift.of_outcome(plan, further), 'evidence') }}) as {{ alias }}
            on {{ uplift.same_row(plan, alias, 'evidence_0') }} and {{ alias }}.arm = evidence_0.arm
        {%- endfor %}
        {%- if is_on_treated %}
        inner join ({{ uplift.step(plan, 'overlap') }}) as overlap on {{ uplift.same_row(plan, 'overlap', 'evidence_0') }}
        {%- endif %}
    {% endset %}
    {%- set units = uplift.keep(select) %}
    select units.*, {{ uplift.literal(none, 'integer') }} as bucket from ({{ units }}) as units
    {%- if 'ranges' in plan.parts %}
    union all
    select units.*, tenths.bucket
    from ({{ units }}) as units
    inner join (
        {#- Tied scores go whole into the first tenth that holds any of them. #}
        select arm, cast(min({{ uplift.quote('last') }}) / 10 as integer) as bucket, score_threshold as low, lag(score_threshold) over (partition by arm order by score_threshold desc) as high
        from ({{ uplift.step(plan, 'ranges') }}) as ranges
        where model = {{ uplift.text(uplift.deciding_model(plan)) }} and not by_arm and {{ uplift.quote('first') }} % 10 = 0 and {{ uplift.quote('last') }} = {{ uplift.quote('first') }} + 10
        group by arm, score_threshold
    ) as tenths on tenths.arm = units.arm and units.score >= tenths.low and coalesce(units.score < tenths.high, true)
    {%- endif %}
{% endmacro %}


{% macro received_columns() %}
    {{ return(dict(uplift.typed(text='arm', integer='bucket'), **dict(uplift.received_effects_columns(), model_version='integer', built_at='timestamp'))) }}
{% endmacro %}


{% macro outcome_effects_columns() %}
    {{ return(dict(uplift.typed(text='outcome_name label arm', integer='bucket model_version', timestamp='built_at'), **uplift.overall_effects_columns())) }}
{% endmacro %}


{# The rows of `uplift_outcome_effects` or of `uplift_outcome_buckets`. `own` selects the outcome's, with `keys`. #}
{% macro outcomes_view(own, keys, condition) %}
    {%- set columns = (keys + uplift.overall_effects_columns() | reject('eq', 'ranking') | list + ['model_version', 'built_at']) | join(', ') %}
    {%- set names = [] %}
    {%- for plan in uplift.plans() %}
        {%- do names.append({'experiment': plan.name, 'outcome': plan.outcome.name, 'model': uplift.deciding_model(plan)}) %}
    {%- endfor %}
    select own.experiment, outcome, outcome as label, {{ columns }}
    from ({{ own }}) as own
    inner join ({{ uplift.literal_rows(names, uplift.typed(text='experiment outcome model')) }}) as names
        on names.experiment = own.experiment{{ ' and names.model = own.model' if 'bucket' in keys }}
    union all
    select experiment, outcome_name, label, {{ columns }} from ({{ uplift.union_step('outcome_effects') }}) as others where {{ condition }}
{% endmacro %}
