{# Publishes the shared relations as files. It is SQL, so that a plain `dbt run` can do it. #}

{% macro export_after_run(results) %}
    {% set settings = (var('uplift', none) or {}).get('export') %}
    {% if settings and uplift.is_building() and 'uplift' in results | map(attribute='node.tags') | sum(start=[]) %}
        {% set is_wanted = target.name in (settings.get('targets') or [target.name]) %}
        {% if is_wanted and target.type != 'duckdb' %}
            {% do log('[uplift] dbt cannot write files on this warehouse. Run `uplift export`, or `uplift build`, which exports.', info=true) %}
        {% elif is_wanted %}
            {% do uplift.export(settings.get('folder'), settings.get('format'), settings.get('relations')) %}
        {% endif %}
    {% endif %}
{% endmacro %}


{# With a `draft` folder the files go there, and the caller moves them into `folder`. #}
{% macro export(folder, format=none, relations=none, draft=none) %}
    {% set format = format or 'parquet' %}
    {% if folder is not string or format not in ('parquet', 'csv') %}
        {{ uplift.stop('`export` under `vars: uplift:` takes a `folder`, and a `format` of parquet or csv.') }}
    {% endif %}
    {% set is_absolute = folder.startswith(('/', '\\')) or folder[1:2] == ':' %}
    {% set folder = folder if is_absolute else (invocation_args_dict.project_dir or '.') ~ '/' ~ folder %}
    {% set selects = uplift.export_selects(relations, format) %}
    {% set index = {
        'written_by': 'uplift',
        'format_version': 1,
        'target': target.name,
        'exported_at': run_started_at.strftime('%Y-%m-%d %H:%M:%S'),
        'files': selects | list,
        'owned_files': uplift.claim_files(folder, selects | list),
    } %}

    {% set into = draft or folder %}
    {% do uplift.make_folder(into) %}
    {#- The index comes first too, so that files of an export that is cut short are known to be ours. #}
    {% do uplift.write_index(into, dict(index, is_complete=false)) %}
    {% for file, select in selects.items() %}
        {% do uplift.write_file(select, into ~ '/' ~ file, 'format ' ~ format) %}
    {% endfor %}
    {% do uplift.write_index(into, dict(index, is_complete=true)) %}
{% endmacro %}


{# A select for each file. All are bound here, so that a broken view stops the export before it has begun. #}
{% macro export_selects(names, format) %}
    {% set models = graph.nodes.values() | selectattr('resource_type', 'eq', 'model') | selectattr('package_name', 'eq', 'uplift') | sort(attribute='name') %}
    {% set known, selects = models | map(attribute='name') | list, {} %}
    {% for name in names or [] if name not in known %}
        {{ uplift.stop('There is no relation "' ~ name ~ '" to export. Choose from ' ~ known | join(', ') ~ '.') }}
    {% endfor %}
    {% for model in models if model.name in (names or known) and adapter.get_relation(model.database, model.schema, model.alias) %}
        {% set columns = [] %}
        {% for column in uplift.fetch('describe ' ~ model.relation_name) if column.column_type != 'BLOB' %}
            {% set name = uplift.quote(column.column_name) %}
            {% do columns.append(uplift.inert_cell(name) ~ ' as ' ~ name if format == 'csv' and column.column_type == 'VARCHAR' else name) %}
        {% endfor %}
        {% do selects.update({model.name ~ '.' ~ format: 'select ' ~ columns | join(', ') ~ ' from ' ~ model.relation_name}) %}
    {% else %}
        {{ uplift.stop('Nothing has been built to export. Run `uplift build` first.') }}
    {% endfor %}
    {{ return(selects) }}
{% endmacro %}


{# A spreadsheet runs text that starts like a formula, unless an apostrophe leads. Numbers, as ids may be, are safe. #}
{% macro inert_cell(text) -%}
    case when regexp_matches({{ text }}, '^(\s*[=+\-@]|[\t\r])') and not regexp_full_match({{ text }}, '[+-]\d+(\.\d+)?')
        then '''' || {{ text }} else {{ text }} end
{%- endmacro %}


{# All files that exports have written in the folder, these included. It stops where one would replace another's. #}
{% macro claim_files(folder, files) %}
    {% set pattern = modules.re.sub('([*?[])', '[\\1]', folder) ~ '/uplift_*' %}
    {% set listing = uplift.fetch('select parse_filename(file) as name from glob(' ~ uplift.text(pattern) ~ ')') %}
    {% set present = listing | map(attribute='name') | list %}
    {% set stored = uplift.fetch('select content from read_text(' ~ uplift.text(pattern[:-1] ~ 'export.json') ~ ')') if 'uplift_export.json' in present %}
    {% set earlier = fromjson(stored[0].content, {}) if stored else {} %}
    {% set is_ours = earlier is mapping and earlier.get('written_by') == 'uplift' %}
    {% set owned = earlier.owned_files if is_ours else [] %}
    {% set foreign = (files + ([] if is_ours else ['uplift_export.json'])) | select('in', present) | reject('in', owned) | list %}
    {% if foreign %}
        {{ uplift.stop('Nothing was exported: ' ~ folder ~ ' holds ' ~ uplift.listed(foreign) ~ ', which uplift did not write. Move that, or choose another folder.') }}
    {% elif is_ours and earlier.target != target.name %}
        {{ uplift.stop('Nothing was exported: ' ~ folder ~ ' holds the results of the target "' ~ earlier.target ~ '", and this is "' ~ target.name
            ~ '". Choose another folder, or name the one target that exports in `targets`.') }}
    {% endif %}
    {{ return((owned + files) | unique | list) }}
{% endmacro %}


{# SQL has no mkdir, but a partitioned copy of no rows makes one level of folder. #}
{% macro make_folder(folder) %}
    {% for separator in modules.re.finditer('(?<=[^/\\\\:])([/\\\\]|$)', folder) %}
        {% do run_query('copy (select 1 as part, 1 as value where false) to ' ~ uplift.text(folder[:separator.start()])
            ~ ' (format csv, partition_by (part), overwrite_or_ignore true)') %}
    {% endfor %}
{% endmacro %}


{% macro write_index(folder, index) %}
    {% do uplift.write_file('select ' ~ uplift.text(tojson(index)), folder ~ '/uplift_export.json', "format csv, header false, quote '', escape ''") %}
{% endmacro %}


{# DuckDB writes under another name and then renames, so no reader meets half a file. #}
{% macro write_file(select, path, options) %}
    {% do run_query('copy (' ~ select ~ ') to ' ~ uplift.text(path) ~ ' (' ~ options ~ ', use_tmp_file true)') %}
{% endmacro %}
