{# Reads the tables that a declaration names. A column is a mapping of its `sql` and its `kind`. #}

{# One that only a frozen policy names is unknown to dbt at parse time, and comes with its `location`. #}
{% macro input_relation(input) %}
    {% if input.location %}
        {{ return(uplift.table_at(input.location)) }}
    {% endif %}
    {{ return(ref(input.model) if input.model else source(input.source[0], input.source[1])) }}
{% endmacro %}


{% macro input_name(input) -%}
    {{ input.model or input.source | join('.') }}
{%- endmacro %}


{% macro is_table(input) %}
    {{ return(true if input.model or input.source else false) }}
{% endmacro %}


{# What follows `from`: the input's rows that pass its `where`, and of those with one `key` the first. #}
{% macro input_rows(input) -%}
    {%- if input.key -%}
    {%- set key, order = [], [] -%}
    {%- for name in input.key %}{% do key.append(uplift.quote(name)) %}{% endfor -%}
    {%- for name in [input.at, input.loaded_at] | select %}{% do order.append(uplift.quote(name) ~ ' nulls last') %}{% endfor -%}
    (
        select *
        from (
            select *, row_number() over (partition by {{ key | join(', ') }} order by {{ order | join(', ') }}) as uplift_copy
            from {{ uplift.input_rows(dict(input, key=none)) }}
        ) as copies
        where uplift_copy = 1 or {{ key | join(' is null or ') }} is null
    ) as input_rows
    {%- else -%}
    (select * from {{ uplift.input_relation(input) }}{% if input.where %} where {{ input.where }}
    {% endif %}) as input_rows
    {%- endif -%}
{%- endmacro %}


{# A relation's columns by lower-case name. One that is not built yet has none, so that `dbt compile` works. #}
{% macro columns_of(relation) %}
    {% set known, columns = model.get('uplift_step', {}).setdefault('columns', {}), {} %}
    {% if relation | string in known %}
        {{ return(known[relation | string]) }}
    {% elif execute and not relation.is_cte and (uplift.is_running() or load_relation(relation)) %}
        {#- Under `--empty` a relation is a subquery, which Spark cannot describe. #}
        {% for column in (uplift.described or adapter.get_columns_in_relation)(relation.replace(limit=none)) %}
            {% do columns.update({column.name | lower: {
                'name': column.name, 'sql': uplift.quote(column.name), 'type': column.dtype | lower, 'kind': uplift.kind(column.dtype | lower)
            }}) %}
        {% endfor %}
    {% endif %}
    {% do known.update({relation | string: columns}) %}
    {{ return(columns) }}
{% endmacro %}


{% macro input_columns(input) %}
    {% set columns = dict(uplift.columns_of(uplift.input_relation(input))) %}
    {% for name in uplift.utc_columns(input, columns) if columns[name].kind == 'time' %}
        {% do columns.update({name: dict(columns[name], kind='utc time')}) %}
    {% endfor %}
    {% for name, column in columns.items() | list if input.epoch and column.kind in ('integer', 'number') %}
        {% do columns.update({name: dict(column, epoch=input.epoch, is_day=input.epoch == 'days')}) %}
    {% endfor %}
    {{ return(columns) }}
{% endmacro %}


{% macro column(columns, name) %}
    {{ return(columns.get(name | lower) or {'name': name, 'sql': uplift.quote(name), 'kind': 'unknown'}) }}
{% endmacro %}


{% macro kind(type) %}
    {% set patterns = {
        'other': '.*]$|struct|map|union|interval',
        'zoned time': uplift.engine().zoned_types,
        'time': 'timestamp|datetime',
        'date': 'date',
        'boolean': 'bool',
        'integer': 'u?(tiny|small|big)?int',
        'number': 'double|float|real|decimal|numeric|u?hugeint',
        'text': 'varchar|text|string|char|enum|uuid',
    } %}
    {% for kind, pattern in patterns.items() if modules.re.match(pattern, type) %}
        {{ return(kind) }}
    {% endfor %}
    {{ return('other') }}
{% endmacro %}


{# A unit's id as the engine keeps it: integers of up to 64 bits as they are, and anything else as text. #}
{% macro unit_id(column) -%}
    {{ column.sql if column.kind == 'integer' else uplift.label(column) }}
{%- endmacro %}


{# The condition that joins two such ids, each from a column of the given kind. #}
{% macro same_unit(left, left_kind, right, right_kind) -%}
    {%- if (left_kind == 'integer') == (right_kind == 'integer') -%}
        {{ left }} = {{ right }}
    {%- else -%}
        {{ uplift.as_text(left) }} = {{ uplift.as_text(right) }}
    {%- endif -%}
{%- endmacro %}


{# The condition that joins two of the experiment's own tables. One key joins far faster than two. #}
{% macro same_row(plan, left, right) -%}
    {{ left }}.unit_id = {{ right }}.unit_id{{ ' and ' ~ left ~ '.round = ' ~ right ~ '.round' if plan.assignments.round }}
{%- endmacro %}


{# Columns that are read from the assignment's own row, mapped to the names they are carried under. #}
{% macro carried_columns(plan, with_outcome=true) %}
    {% set names = [] %}
    {% for input in plan.inputs if not uplift.is_table(input) %}
        {% for output in input.outputs %}
            {% do names.extend([output.column] + ([output.until] if output.until else [])) %}
        {% endfor %}
    {% endfor %}
    {% do names.extend(plan.row_columns if with_outcome else []) %}
    {% set carried = {} %}
    {% for name in names | map('lower') | unique %}
        {% do carried.update({name: 'uplift_row_' ~ loop.index}) %}
    {% endfor %}
    {{ return(carried) }}
{% endmacro %}


{# The same columns as a query on the carrying table sees them. `columns` are those of the original table. #}
{% macro carried_as(alias, plan, columns) %}
    {% set carried = {} %}
    {% for name, carried_name in uplift.carried_columns(plan).items() %}
        {% do carried.update({name: dict(uplift.column(columns, name), sql=alias ~ '.' ~ carried_name)}) %}
    {% endfor %}
    {{ return(carried) }}
{% endmacro %}
