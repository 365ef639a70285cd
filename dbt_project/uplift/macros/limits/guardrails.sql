{# A guardrail is a limit on the harm that a list is expected to do, with a margin for what the experiment cannot tell. #}

{% macro guardrails(plan) %}
    {% set found = [] %}
    {% for further in plan.further if further.kind == 'other' and not plan.further_outcome %}
        {% for kind, sign in {'max_increase': 1, 'max_decrease': -1}.items() if further.source[kind] is not none %}
            {% do found.append({'name': further.name, 'kind': kind, 'sign': sign, 'bound': further.source[kind]}) %}
        {% endfor %}
    {% endfor %}
    {{ return(found) }}
{% endmacro %}


{# A part of the evaluation, for each guardrail. The misses are signed so that more is worse. #}
{% macro guardrail_misses(plan) %}
    {%- set basis = dict(uplift.evaluated_basis(plan), has_one_arm=false) %}
    {%- set units = uplift.measured_units(plan) %}
    {%- set options = uplift.keep('select * from (' ~ uplift.priced_options(plan, dict(basis, cluster='evidence.cluster'), units) ~ ') as options where is_eligible and is_scored') %}
    {#- Where few gain, all speak for them. #}
    {%- set has_many = uplift.fetch_once('select 1 as found from (' ~ options ~ ') as options where gain > 0 limit 1000') | length == 1000 %}
    {%- set chosen = options ~ ' where gain > 0' if has_many else options %}
    {%- for guardrail in uplift.guardrails(plan) %}
    {%- set wanted %}
        select options.cluster, options.sampling_weight, {{ guardrail.sign }} * guarded.uplift as expected, {{ guardrail.sign }} * guarded.effect as measured
        from ({{ chosen }}) as options
        inner join ({{ uplift.further_options(plan, basis, units, basis.further | selectattr('name', 'eq', guardrail.name) | first) }}) as guarded
            on guarded.unit = options.unit and guarded.arm = options.arm
    {%- endset %}
    {{ 'union all' if not loop.first }}
    select
        {{ uplift.text(guardrail.name) }} as outcome_name, {{ guardrail.sign }} as sign, misses.*,
        {{ uplift.as_double('(select count(distinct unit) from (' ~ chosen ~ ') as chosen)') }} / nullif((select count(distinct unit) from ({{ options }}) as options), 0) as gaining_share
    from ({{ uplift.guardrail_misses_query(wanted) }}) as misses
    {%- endfor %}
{% endmacro %}


{% macro guardrail_misses_columns() %}
    {{ return(uplift.typed(text='outcome_name', double='sign harm miss se gaining_share')) }}
{% endmacro %}


{# A frozen policy brings its own `misses`. #}
{% macro guardrail_margin(plan, units, guardrail, further) %}
    {% set misses = uplift.literal_rows(further.misses, uplift.guardrail_misses_columns()) if further.misses is defined else uplift.step(plan, 'guardrail_misses') %}
    {% set given %}
        select
            harm * sign * {{ guardrail.sign }} as harm, miss * sign * {{ guardrail.sign }} as miss, se, {{ uplift.literal(guardrail.bound, 'double') }} as bound,
            gaining_share * {{ uplift.unit_count(uplift.decided_units(plan)) }} as units
        from ({{ misses }}) as misses
        where outcome_name = {{ uplift.text(guardrail.name) }}
    {% endset %}
    {% set select = 'select margins.*, given.miss from (' ~ uplift.guardrail_margin_query(given) ~ ') as margins cross join (' ~ given ~ ') as given' %}
    {% for row in (uplift.fetch(select) if uplift.can_fetch() else []) %}
        {{ return({'margin': row.margin | float, 'reserve': row.reserve | float, 'miss': row.miss | float}) }}
    {% endfor %}
    {{ return({'margin': 0, 'reserve': 0, 'miss': 0}) }}
{% endmacro %}
