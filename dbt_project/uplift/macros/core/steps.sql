{# How a step of an experiment becomes a relation. Its macro gives one select, and may keep results along the way. #}

{# Wraps the macro of a step. A first line tells the materialization where no table is to be written. #}
{% macro build_step(plan, name) -%}
    {%- if not uplift.is_served() -%}
        {{ return('select 1 as uplift_none') }}
    {%- elif name in ('scores', 'evidence', 'outcome_evidence', 'evaluation') and uplift.is_unchanged(plan) -%}
        {{ return('-- uplift: unchanged') }}
    {%- endif -%}
    {%- do uplift.tune_session(plan) if uplift.tune_session and uplift.is_building() -%}
    {%- set state = uplift.start_step(can_write=uplift.is_running() and model.resource_type == 'model') -%}
    {%- set select = caller() -%}
    {{ '-- uplift: view' if state.is_view }}
    {%- for name, kept in state.kept.items() if not state.can_write %}
    {{ 'with' if loop.first else ',' }} {{ name }} as ({{ kept }}
    ){{ ' select * from (' ~ select ~ '\n) as step_rows' if loop.last }}
    {%- else %}
    {{ select }}
    {%- endfor %}
{%- endmacro %}


{% macro is_marked(select, kind) %}
    {{ return(select.lstrip().startswith('-- uplift: ' ~ kind)) }}
{% endmacro %}


{# The result of a materialization that builds nothing. #}
{% macro left_as_it_is(code='KEPT') %}
    {% do store_raw_result('main', message=code, code=code, rows_affected=0) %}
    {{ return({'relations': []}) }}
{% endmacro %}


{# The plan and the name of the step that this model is. #}
{% macro own_step() %}
    {% for plan in uplift.plans() if plan.name in model.tags and model.name.removeprefix(plan.name ~ '_') in plan.steps %}
        {{ return((plan, model.name.removeprefix(plan.name ~ '_'))) }}
    {% endfor %}
{% endmacro %}


{% macro start_step(can_write) %}
    {% do model.update(uplift_step={'kept': {}, 'parts': {}, 'fetched': {}, 'is_view': false, 'can_write': can_write}) %}
    {{ return(model.uplift_step) }}
{% endmacro %}


{# A select of the same rows, which are computed only once. Outside a step, as in a view, nothing can be kept. #}
{% macro keep(select) %}
    {% set state = model.get('uplift_step') %}
    {% if not state %}
        {{ return(select) }}
    {% endif %}
    {% set name = 'uplift_kept_' ~ state.kept | length %}
    {% do state.kept.update({name: select}) %}
    {{ return('select * from ' ~ ((uplift.scratch_table or uplift.table_beside)(name, select) if state.can_write else name)) }}
{% endmacro %}


{# For an engine without temporary tables. #}
{% macro table_beside(name, select) %}
    {% set table = this.replace_path(identifier=this.identifier ~ '__' ~ name) %}
    {% do run_query('drop table if exists ' ~ table) %}
    {% do run_query('create table ' ~ table ~ ' ' ~ uplift.engine().create_as ~ ' ' ~ select) %}
    {{ return(table) }}
{% endmacro %}


{# Makes the step a view, which is for many rows that cost less to read again than to write. #}
{% macro as_view() %}
    {% do model.uplift_step.update(is_view=true) %}
{% endmacro %}


{# A few rows as literals, which a view can read where it cannot read kept ones. `columns` maps names to types. #}
{% macro constant(select, columns) %}
    {% set rows = uplift.fetch('select * from (' ~ select ~ ') as constant_rows limit 501') if uplift.is_building() %}
    {{ return(uplift.literal_rows(rows, columns) if rows and rows | length <= 500 else select) }}
{% endmacro %}


{# A query's rows, as mappings. #}
{% macro fetch(select) %}
    {% set rows = [] %}
    {% for row in run_query(select).rows %}
        {% do rows.append(row.dict()) %}
    {% endfor %}
    {{ return(rows) }}
{% endmacro %}


{# `fetch`, once in a step however often it is asked. Without a run there are no rows. #}
{% macro fetch_once(select) %}
    {% set fetched = model.get('uplift_step', {}).get('fetched', {}) %}
    {% if select not in fetched %}
        {% do fetched.update({select: uplift.fetch(select) if uplift.can_fetch() else []}) %}
    {% endif %}
    {{ return(fetched[select]) }}
{% endmacro %}


{% macro is_running() %}
    {{ return(execute and flags.WHICH in ('run', 'build', 'retry')) }}
{% endmacro %}


{# In a run, or in the compilation by which a command draws a round. #}
{% macro can_fetch() %}
    {{ return(uplift.is_building() or (execute and model.resource_type == 'sql_operation')) }}
{% endmacro %}


{# Whether guards act: `dbt compile`, `dbt docs generate` and `--empty` look at no data. #}
{% macro is_building() %}
    {{ return(execute and flags.WHICH in ('run', 'build', 'retry') and not flags.EMPTY) }}
{% endmacro %}
