{# A plan is an experiment's declaration as `uplift sync` resolved it, in the project's macros/uplift_plans.sql. #}

{% macro version() %}
    {{ return('0.4.0') }}
{% endmacro %}


{# Passes a plan on, unless the declaration or the package has changed since it was written. #}
{% macro synced(plan) %}
    {% if execute and plan.engine_version != uplift.version() %}
        {{ uplift.stop('The uplift dbt package is version ' ~ uplift.version() ~ ' but the engine that wrote the stubs is '
            ~ plan.engine_version ~ '. Run `uplift init`.') }}
    {% endif %}
    {% if execute and (local_md5(uplift.declarations().get(plan.name) | string) != plan.declaration_hash or var('uplift').get('contact_cap') != plan.contact_cap) %}
        {{ uplift.stop('The declaration of ' ~ plan.name ~ ' has changed since its stubs were written. Run `uplift sync`.') }}
    {% endif %}
    {% if execute and target.type in plan.refusals %}
        {% do plan.problems.append(plan.refusals[target.type]) %}
    {% endif %}
    {{ return(dict(plan, warehouse=target.type, **({} if uplift.engine().runs_python else plan.without_python))) }}
{% endmacro %}


{# dbt 2 runs no Python model through a materialization of a package's own. #}
{% macro is_served() %}
    {{ return(uplift.engine().type == target.type and dbt_version.startswith('1.')) }}
{% endmacro %}


{% macro declarations() %}
    {{ return((var('uplift', none) or {}).get('experiments') or {}) }}
{% endmacro %}


{# The plans of all enabled experiments, or of those that have a step. #}
{% macro plans(step=none) %}
    {% if not uplift.is_served() %}
        {{ return([]) }}
    {% endif %}
    {% set all_plans = uplift_plans() if uplift_plans is defined else [] %}
    {% for name, declared in uplift.declarations().items() if execute and name not in all_plans | map(attribute='name') %}
        {% if declared is not mapping or declared.get('enabled') is not false %}
            {{ uplift.stop('The experiment ' ~ name ~ ' has no stubs yet. Run `uplift sync`.') }}
        {% endif %}
    {% endfor %}
    {% set chosen = [] %}
    {% for plan in all_plans if step is none or step in plan.steps or step in plan.parts %}
        {% do chosen.append(plan) %}
    {% endfor %}
    {{ return(chosen) }}
{% endmacro %}


{# A select of all rows of one of the experiment's models, or of a part of one. #}
{% macro step(plan, name) %}
    {% if plan.further_outcome and name in ('frame', 'evidence', 'arms', 'score_pieces') %}
        {{ return(uplift.further_step(plan, name)) }}
    {% endif %}
    {{ return(uplift.part(plan, name) if name in plan.parts else 'select * from ' ~ uplift.step_relation(plan, name)) }}
{% endmacro %}


{# A shared view notes those that this environment lacks, as after a first run that selects one experiment. #}
{% macro step_relation(plan, name) %}
    {% set relation = ref(project_name, plan.name ~ '_' ~ name) %}
    {% if model.package_name == 'uplift' and uplift.is_running() and not load_relation(relation) %}
        {% do model.setdefault('uplift_unbuilt', []).append(relation | string) %}
    {% endif %}
    {{ return(relation) }}
{% endmacro %}


{# One step of all experiments that have it. `columns` maps names to types; `experiment` is put before them. #}
{% macro union_step(name, columns=none) %}
    {% set selects = {} %}
    {% for plan in uplift.plans(name) %}
        {% do selects.update({plan.name: uplift.step(plan, name)}) %}
    {% endfor %}
    {{ return(uplift.union_experiments(selects, columns or uplift.part_columns(name))) }}
{% endmacro %}


{# The same for a select given by experiment. With no experiment there are no rows, but the columns remain. #}
{% macro union_experiments(selects, columns) %}
    {%- set built = {} %}
    {%- for experiment, select in selects.items() if not model.get('uplift_unbuilt', []) | select('in', select) | list %}
        {%- do built.update({experiment: select}) %}
    {%- endfor %}
    {%- for experiment, select in built.items() or [('', uplift.literal_rows([], columns))] %}
    {{ 'union all' if not loop.first }}
    select
        {{ uplift.text(experiment) }} as experiment
        {%- for name, type in columns.items() %},
        cast({{ uplift.quote(name) }} as {{ uplift.type(type) }}) as {{ uplift.quote(name) }}
        {%- endfor %}
    from ({{ select }}) as experiment_rows
    {%- endfor %}
{% endmacro %}


{% macro stop(message, causes=[]) %}
    {{ exceptions.raise_compiler_error(('[uplift] ' ~ message ~ ('\n  - ' if causes else '')) ~ causes | join('\n  - ')) }}
{% endmacro %}


{% macro built_at() -%}
    {{ uplift.literal(run_started_at.strftime('%Y-%m-%d %H:%M:%S'), 'timestamp') }}
{%- endmacro %}


{# Later than `built_at`: what this very run has loaded lies between the two. #}
{% macro now() -%}
    {{ uplift.literal(modules.datetime.datetime.now(modules.pytz.utc).strftime('%Y-%m-%d %H:%M:%S.%f'), 'timestamp') }}
{%- endmacro %}
