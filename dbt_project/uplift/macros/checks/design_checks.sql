{# Whether the arms have the sizes that the design promises. #}
{% macro design_checks(plan) %}
    {% set declared, cells = plan.assignments, uplift.design_cells(plan, uplift.assignments(plan)) %}
    {% if declared.probability %}
        {{ return([uplift.logged_probability_check(plan)]) }}
    {% elif declared.planned_shares %}
        {% set unplanned = uplift.fetch('select distinct stratum from (' ~ cells ~ ') as cells where planned_share is null order by 1') %}
        {% if unplanned %}
            {% set strata = uplift.listed(unplanned | map(attribute='stratum') | list) %}
            {{ return([uplift.result('known_strata', 'fail', 'No shares are declared for the stratum ' ~ strata ~ '. Add them to `stratum_shares`.')]) }}
        {% endif %}
        {{ return([uplift.sample_ratio_check(cells)]) }}
    {% elif (declared.strata or declared.round) and not plan.observational %}
        {{ return([uplift.stratum_overlap_check(cells)]) }}
    {% endif %}
    {{ return([]) }}
{% endmacro %}


{% macro sample_ratio_check(cells) %}
    {% set worst = uplift.fetch('select * from (' ~ uplift.sample_ratio_query(cells) ~ ') as tests order by p_value, round, stratum, arm limit 50') %}
    {% set first, shares = worst[0], [] %}
    {% for row in worst if row.round == first.round and row.stratum == first.stratum %}
        {% do shares.append('"' ~ row.arm ~ '" has ' ~ uplift.percent(row.share, 1) ~ ' (planned ' ~ uplift.percent(row.planned_share, 1) ~ ')') %}
    {% endfor %}
    {% set detail = uplift.place(first) ~ shares | join(', ') ~ '; p = ' ~ '%.2g' | format(first.p_value) ~ '.' %}
    {% if first.is_mismatch %}
        {{ return(uplift.result('sample_ratio', 'fail', 'Sample ratio mismatch: ' ~ detail ~ ' Find the units that an arm lost, or correct the shares.')) }}
    {% endif %}
    {{ return(uplift.result('sample_ratio', 'pass', 'The arms fit the planned shares: ' ~ detail)) }}
{% endmacro %}


{% macro logged_probability_check(plan) %}
    {% set units = 'select round, arm, probability, cluster_id from (' ~ uplift.assignments(plan) ~ ') as units' %}
    {% set worst = uplift.fetch('select * from (' ~ uplift.probability_fit_query(units) ~ ') as tests order by p_value, round, arm limit 1')[0] %}
    {% set detail = uplift.place(worst) ~ 'weighted by its probabilities, "' ~ worst.arm ~ '" stands for '
        ~ uplift.percent(worst.coverage, 1) ~ ' of all units; p = ' ~ '%.2g' | format(worst.p_value) ~ '.' %}
    {% if worst.is_mismatch %}
        {% set mend = ' "' ~ plan.assignments.probability ~ '" must be the probability of the arm that the unit received, for control units too.' %}
        {{ return(uplift.result('sample_ratio', 'fail', 'Sample ratio mismatch: ' ~ detail ~ mend)) }}
    {% endif %}
    {{ return(uplift.result('sample_ratio', 'pass', 'The arms fit the logged probabilities: ' ~ detail)) }}
{% endmacro %}


{# Observed shares can weight only strata and rounds that hold every arm. #}
{% macro stratum_overlap_check(cells) %}
    {% set lacking %}
        with cells as ({{ cells }})
        select round, stratum, sum(units) as units
        from cells
        group by round, stratum
        having count(*) < (select count(distinct arm) from cells)
        order by round, stratum
    {% endset %}
    {% set groups = uplift.fetch(lacking) %}
    {% if not groups %}
        {{ return(uplift.result('arms_in_every_stratum', 'pass', 'Every stratum and round holds every arm.', 0)) }}
    {% endif %}
    {% set detail = 'An arm is absent ' ~ uplift.place(groups[0]) ~ ('and in ' ~ (groups | length - 1) ~ ' more, ' if groups[1:] else '')
        ~ 'so the arms cannot be compared there. Declare the planned `shares`, merge strata, or leave these out with `where`.' %}
    {{ return(uplift.result('arms_in_every_stratum', 'fail', detail, groups | sum(attribute='units'))) }}
{% endmacro %}


{% macro place(row) -%}
    {{ 'in round ' ~ row.round ~ ', ' if row.round }}{{ 'in stratum "' ~ row.stratum ~ '", ' if row.stratum }}
{%- endmacro %}
