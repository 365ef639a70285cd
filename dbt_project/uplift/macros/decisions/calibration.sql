{# The effect to expect of the deciding score, from the evidence and what the evaluation found in it. #}
{% macro score_pieces(plan, ranked=none) %}
    {%- set model, arms = uplift.deciding_model(plan) if ranked else none, uplift.step(plan, 'arms') %}
    {%- do uplift.guard_arm_names(plan, uplift.treated_arms(plan) | map(attribute='arm') | list) %}
    {%- set basis = uplift.measured_basis(plan, {'further': []}) %}
    {%- set measured %}
        select
            experiment, arm, side, cluster, score, effect, weight, outcome, conversions, sampling_weight,
            case when is_eligible then value else 0 end as stake
        from ({{ uplift.candidates(plan, basis, uplift.measured_units(plan), arms) }}) as candidates
    {%- endset %}
    {%- set has_line = plan.further_outcome and plan.trains %}
    {%- set measured = uplift.keep(measured) if has_line else measured %}
    {%- set slopes %}
        select
            0 as experiment,
            arms.arm,
            {%- for name, column in {'slope': 'value', 'slope_se': 'se'}.items() %}
            {{ 'metrics.' ~ column if model else 'lines.' ~ name if has_line else uplift.literal(none, 'double') }} as {{ name }},
            {%- endfor %}
            {{ plan.trains | lower }} as is_effect,
            {{ 'true' if plan.assignments.dose else 'false' }} as is_dose
        from ({{ arms }}) as arms
        {%- if model %}
        left join ({{ uplift.step(plan, 'metrics') }}) as metrics
            on metrics.model = {{ uplift.text(model) }} and metrics.metric = 'blp_slope' and metrics.rival is null
            {{- ' and metrics.arm = arms.arm' if not plan.assignments.dose }}
        {%- elif has_line %}
        left join ({{ uplift.score_slopes_query(measured) }}) as lines on lines.arm = arms.arm
        {%- endif %}
    {%- endset %}
    {%- set blocks %}
        {%- if model %}
        select 0 as experiment, rankings.arm, rankings.origin, blocks.*
        from ({{ ranked.blocks }}) as blocks
        inner join ({{ ranked.rankings }}) as rankings on rankings.ranking = blocks.ranking and rankings.model = {{ uplift.text(model) }}
        {%- else %}
        {{ uplift.literal_rows([], dict(uplift.score_blocks_columns(), origin='double', experiment='integer', arm='text')) }}
        {%- endif %}
    {%- endset %}
    {{ uplift.score_pieces_query(measured, slopes, blocks) }}
{% endmacro %}


{# A misspelt arm would be free, and a rule that names one would treat nobody. #}
{% macro guard_arm_names(plan, arms) %}
    {% set known, problems = arms | map('lower') | list, [] %}
    {% for arm in plan.economics.cost if arms and arm != '*' and arm | lower not in known %}
        {% do problems.append('economics.cost names "' ~ arm ~ '"') %}
    {% endfor %}
    {% set allowed = known + [uplift.control_arm(plan) | lower] + (['true', 'false'] if arms | length == 1 else []) %}
    {% for name, rule_sql in plan.policy.rules.items() if arms %}
        {% set values = 'select ' ~ uplift.rule_value(rule_sql) ~ ' as rule_value from (' ~ uplift.step(plan, 'frame') ~ ') as frame' %}
        {% set distinct = 'select distinct rule_value from (' ~ values ~ ') as named where rule_value is not null order by 1 limit 60' %}
        {% for row in (uplift.fetch(distinct) | rejectattr('rule_value', 'in', allowed) | list)[:1] %}
            {% do problems.append('policy.rules.' ~ name ~ ' gives "' ~ row.rule_value ~ "\"; write it as case when ... then '<arm>' end") %}
        {% endfor %}
    {% endfor %}
    {% if problems %}
        {{ uplift.stop('The treated arms of ' ~ plan.name ~ ' are ' ~ uplift.listed(arms) ~ '. Name one of them where:', problems) }}
    {% endif %}
{% endmacro %}
