{# Spark copies a common table expression into each of its uses, so a chain of them can read a table thousands of
   times. Here each costly one that is used twice becomes a table of its own, until the model is built. #}

{% materialization uplift_table, adapter='spark' %}
    {% set old, new = load_cached_relation(this), this.incorporate(type='table') %}
    {{ run_hooks(pre_hooks) }}
    {% set stages = [] %}
    {% set select = uplift.in_stages(compiled_code, new, stages) %}
    {% if old and not ((old.is_delta or old.is_iceberg) and config.get('file_format') in ('delta', 'iceberg')) %}
        {% do adapter.drop_relation(old) %}
    {% endif %}
    {% call statement('main') %}{{ create_table_as(false, new, select) }}{% endcall %}
    {% for stage in stages %}
        {% do run_query('drop table ' ~ stage) %}
    {% endfor %}
    {% do apply_grants(new, config.get('grants'), should_revoke(old, full_refresh_mode=true)) %}
    {% do persist_docs(new, model) %}
    {{ run_hooks(post_hooks) }}
    {{ return({'relations': [new]}) }}
{% endmaterialization %}


{# The select, reading from the tables that this adds to `stages`. Their names begin with that of `relation`. #}
{% macro in_stages(select, relation, stages) %}
    {% set literals = "'(?:[^'\\\\]|\\\\.)*'|\"(?:[^\"\\\\]|\\\\.)*\"|--[^\n]*|/\\*.*?\\*/" %}
    {% set opening = '`?\\b\\w+`?\\s+as\\s*\\((?=[\\s(]*(?:select|with)\\b)' %}
    {% set tokens = modules.re.split('(?is)(' ~ literals ~ '|' ~ opening ~ '|`[^`]*`|[()])', select) %}
    {#- For each open bracket: where its text starts, its name if it is a CTE's, and how many CTEs were in scope. #}
    {% set written, brackets, in_scope = [], [], [] %}
    {% for token in tokens %}
        {% if loop.index is even and token[-1] == '(' %}
            {% do brackets.append((written | length + 1, token.split()[0].strip('`('), in_scope | length)) %}
        {% elif token == ')' %}
            {% set start, name, outer = brackets.pop() %}
            {% for _ in in_scope[outer:] %}{% do in_scope.pop() %}{% endfor %}
            {% if name %}
                {% set cte = {'name': name, 'sql': written[start:] | join} %}
                {% do cte.update(scans=uplift.scans(cte.sql, in_scope)) %}
                {% if cte.scans >= 4 and uplift.tables_read(tokens[loop.index:] | join).count(name) > 1 %}
                    {% do stages.append(relation.replace_path(identifier=relation.identifier ~ '__stage_' ~ stages | length)) %}
                    {% do uplift.store_stage(stages[-1], cte.sql, in_scope) %}
                    {% do cte.update(sql='select * from ' ~ stages[-1], scans=1) %}
                    {% for _ in written[start:] %}{% do written.pop() %}{% endfor %}
                    {% do written.append(cte.sql) %}
                {% endif %}
                {% do in_scope.append(cte) %}
            {% endif %}
        {% endif %}
        {% do written.append(token) %}
    {% endfor %}
    {{ return(written | join) }}
{% endmacro %}


{# The same outside a model. A first line lists the tables, which the caller drops. #}
{% macro with_stages(select, relation) %}
    {% set stages = [] %}
    {% set staged = uplift.in_stages(select, relation, stages) if execute else select %}
    {{ return('-- ' ~ stages | join(' ') ~ '\n' ~ staged) }}
{% endmacro %}


{% macro tables_read(select) %}
    {{ return(modules.re.findall('(?i)\\b(?:from|join)\\s+`?([\\w.]+)', select)) }}
{% endmacro %}


{# About how often Spark would read a table for this select. #}
{% macro scans(select, ctes) %}
    {% set known, counts = {}, [] %}
    {% for cte in ctes %}{% do known.update({cte.name: cte.scans}) %}{% endfor %}
    {% for name in uplift.tables_read(select) %}{% do counts.append(known.get(name, 1)) %}{% endfor %}
    {{ return(counts | sum) }}
{% endmacro %}


{% macro store_stage(stage, select, ctes) %}
    {% set whole = [select] %}
    {% for cte in ctes | reverse %}
        {% if cte.name in uplift.tables_read(whole[-1]) %}
            {% do whole.append('with ' ~ cte.name ~ ' as (' ~ cte.sql ~ '\n) select * from (' ~ whole[-1] ~ '\n) as staged') %}
        {% endif %}
    {% endfor %}
    {% do run_query('drop table if exists ' ~ stage) %}
    {% do run_query('create table ' ~ stage ~ ' using parquet as ' ~ whole[-1]) %}
{% endmacro %}
