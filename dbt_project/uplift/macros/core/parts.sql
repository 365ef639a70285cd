{# Small results share a relation, as its *parts*: the column `part` names each row's, and the macro `<part>_columns`
   maps that part's columns to their types. #}

{% macro add_part(name, select) %}
    {% do model.uplift_step.parts.update({name: uplift.keep(select)}) %}
{% endmacro %}


{# The step's select. A number whose type differs between parts is stored as a double. #}
{% macro all_parts() %}
    {%- set types = {} %}
    {%- for name in model.uplift_step.parts %}
        {%- for column, type in uplift.part_columns(name).items() %}
            {%- do types.update({column: type if types.get(column, type) == type else 'double'}) %}
        {%- endfor %}
    {%- endfor %}
    {%- set quoted, typed = {}, {} %}
    {%- for column, type in types.items() %}
        {%- do quoted.update({column: uplift.quote(column)}) %}
        {%- do typed.update({column: uplift.type(type)}) %}
    {%- endfor %}
    {%- for name, select in model.uplift_step.parts.items() %}
    {%- set own = uplift.part_columns(name) %}
    {{ 'union all' if not loop.first }}
    select
        {{ uplift.literal(name, 'text') }} as part
        {%- for column in types %},
        cast({{ quoted[column] if column in own else 'null' }} as {{ typed[column] }}) as {{ quoted[column] }}
        {%- endfor %}
    from ({{ select }}) as part_rows
    {%- endfor %}
{% endmacro %}


{# A select of a part's rows, also while its relation is being built. #}
{% macro part(plan, name) %}
    {% set added = model.get('uplift_step', {}).get('parts', {}).get(name) %}
    {{ return(uplift.columns_of_part(name, added or 'select * from ' ~ uplift.step_relation(plan, plan.parts[name]) ~ ' where part = ' ~ uplift.text(name))) }}
{% endmacro %}


{% macro columns_of_part(name, rows) %}
    {% set columns = [] %}
    {% for column in uplift.part_columns(name) %}
        {% do columns.append(uplift.quote(column)) %}
    {% endfor %}
    {{ return('select ' ~ columns | join(', ') ~ ' from (' ~ rows ~ ') as part_rows') }}
{% endmacro %}


{% macro part_columns(name) %}
    {{ return(uplift[name ~ '_columns']()) }}
{% endmacro %}


{# Gives columns their types: `typed(text='arm level', double='effect')`. #}
{% macro typed() %}
    {% set columns = {} %}
    {% for type, names in kwargs.items() %}
        {% for name in names.split() %}
            {% do columns.update({name: type}) %}
        {% endfor %}
    {% endfor %}
    {{ return(columns) }}
{% endmacro %}
