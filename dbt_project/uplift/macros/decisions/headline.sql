{# The verdict in a sentence or two, as SQL over its row. #}
{% macro headline(plan, rule, frozen) -%}
    {%- set arms = uplift.treated_arms(plan) | map(attribute='arm') | list %}
    {%- set dose, is_priced = plan.assignments.dose, plan.economics.value is not none %}
    {%- set treatment = 'more "' ~ dose ~ '"' if dose else uplift.arm_words(plan, arms[0]) if arms | length == 1 else 'any of the arms' %}
    {%- set share %}
        case when 100 * treated_units < decided_units then 'under 1'
            else {{ uplift.as_text('cast(floor(' ~ uplift.as_double(100) ~ ' * treated_units / decided_units + 0.5) as bigint)') }} end
    {%- endset %}
    {%- set arm = uplift.arm_words(plan, rule.arm) if rule.arm %}
    {%- set start, end = {
        'targeted': ('Target: give ' ~ treatment ~ ' to the ', '% that the model picks.') if arms | length == 1 and not dose
            else ('Target: treat ', '%, each unit with the ' ~ ('dose' if dose else 'arm') ~ ' that the model picks.'),
        'tree': ('Follow the simple rule, which treats ', '%.'),
        'rule': ('Follow the rule "' ~ rule.policy[5:] ~ '", which treats ', '%.'),
    }.get(rule.kind, ('Give ' ~ arm ~ ' to a random ', '%, as far as the limits allow.')) %}
    {%- set empty = {
        'nobody_eligible': 'Treat nobody: no unit of the audience may be treated.',
        'as_declared': 'Treat nobody: the declared policy picks no unit of this audience.',
        'loses': 'Treat nobody: giving ' ~ treatment ~ ' to everyone loses money.' if is_priced
            else 'Do not roll out ' ~ treatment ~ ': the outcome got worse.',
        'limits': 'Treat nobody: there is a gain, but no policy within the limits was found to keep it.',
        'cannot_tell': 'Treat nobody for now: the data cannot tell whether ' ~ treatment ~ (' would pay.' if is_priced else ' would help.'),
    } %}
    case
        when round is not null then 'Send the round "' || round || '" as it was drawn, which treats ' || {{ share }} || '%.'
        {%- for reason, words in empty.items() %}
        when reason = '{{ reason }}' then {{ uplift.text(words) }}
        {%- endfor %}
        {%- if arm %}
        when treated_units = decided_units then {{ uplift.text('Give ' ~ arm ~ ' to everyone.') }}
        when treated_units = open_units then {{ uplift.text('Give ' ~ arm ~ ' to everyone who may be treated.') }}
        {%- endif %}
        else {{ uplift.text(start) }} || {{ share }} || {{ uplift.text(end) }}
    end
    {%- if frozen %}
    || {{ uplift.text(' It follows the frozen policy "' ~ frozen ~ '".') }}
    {%- endif %}
    || case
        when treated_units = 0 or {{ (rule.kind == 'pilot') | lower }} then ''
        when refuted > 0 then ' A confirmation experiment has gone against it.'
        when evidence = 'confirmed' then ' A confirmation experiment has proved it.'
        when profit_high < 0 then ' The data show that it loses.'
        when evidence = 'best_guess' then ' That is a best guess: the data cannot rule out a loss.'
        else ''
    end
    {%- if plan.observational %}
    || case when evidence = 'confirmed' or reason in ('cannot_tell', 'nobody_eligible') then '' else ' That holds if the features explain who was treated.' end
    {%- endif %}
    || {{ uplift.text(' A ' ~ ('lower' if plan.economics.lower_is_better else 'higher') ~ ' outcome counts as better.' ~ uplift.outcome_words(plan)) }}
{%- endmacro %}


{# An arm named by a number or a boolean says nothing without its column. #}
{% macro arm_words(plan, arm) %}
    {% if plan.assignments.dose %}
        {{ return('a dose of ' ~ '%.4g' | format(arm | float)) }}
    {% endif %}
    {{ return('"' ~ (plan.assignments.arm ~ ' = ' if arm.isdigit() or arm in ('true', 'false') else '') ~ arm ~ '"') }}
{% endmacro %}
