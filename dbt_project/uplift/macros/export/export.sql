{# Publishes the shared relations as files. It is SQL, so that a plain `dbt run` can do it. #}

{# The project's `export`, if this target is to write it. #}
{% macro declared_export() %}
    {% set settings = (var('uplift', none) or {}).get('export') %}
    {{ return(settings if settings and target.name in (settings.get('targets') or [target.name]) else none) }}
{% endmacro %}


{% macro export_after_run() %}
    {% set settings = uplift.declared_export() %}
    {% if settings and not uplift.engine().writes_files %}
        {% do log('[uplift] dbt cannot write files on this warehouse. Run `uplift export`, or `uplift build`, which exports.', info=true) %}
    {% elif settings %}
        {% do uplift.export(settings.get('folder'), settings.get('format'), settings.get('relations')) %}
    {% endif %}
{% endmacro %}


{# Takes experiments out of the exported list and verdict at once, since a run that is killed never reaches its export. #}
{% macro withdraw_from_export(experiments) %}
    {% set settings = uplift.declared_export() %}
    {% if settings and uplift.engine().writes_files and settings.get('folder') is string %}
        {% set folder = uplift.export_folder(settings.folder) %}
        {% set present, index = uplift.last_export(folder) %}
        {% for format, options in {'parquet': '', 'csv': ", header = true, all_varchar = true, delim = ',', quote = '\"', escape = '\"'"}.items() %}
            {% for file in ['uplift_decisions.' ~ format, 'uplift_verdict.' ~ format]
                if file in present and index and index.target == target.name and file in index.owned_files %}
                {% set rows = 'read_' ~ format ~ '(' ~ uplift.text(uplift.glob_literal(folder) ~ '/' ~ file) ~ options ~ ', hive_partitioning = false)' %}
                {% set others %}experiment not in ({{ uplift.texts(experiments) }}){% endset %}
                {% do uplift.write_file('select * from ' ~ rows ~ ' where ' ~ others, folder ~ '/' ~ file, 'format ' ~ format) %}
            {% endfor %}
        {% endfor %}
    {% endif %}
{% endmacro %}


{% macro export_folder(folder) %}
    {% set is_absolute = folder.startswith(('/', '\\')) or folder[1:2] == ':' %}
    {{ return(folder if is_absolute else (invocation_args_dict.project_dir or '.') ~ '/' ~ folder) }}
{% endmacro %}


{# With a `draft` folder the files go there, and the caller moves them into `folder`. #}
{% macro export(folder, format=none, relations=none, draft=none) %}
    {% set format = format or 'parquet' %}
    {% if folder is not string or format not in ('parquet', 'csv') %}
        {{ uplift.stop('`export` under `vars: uplift:` takes a `folder`, and a `format` of parquet or csv.') }}
    {% endif %}
    {% do uplift.copy_stores() %}
    {% set folder = uplift.export_folder(folder) %}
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


{% macro glob_literal(path) %}
    {{ return(modules.re.sub('([*?[])', '[\\1]', path)) }}
{% endmacro %}


{# The folder's files that are named like ours, and its index if uplift wrote that. #}
{% macro last_export(folder) %}
    {% set pattern = uplift.glob_literal(folder) ~ '/uplift_*' %}
    {% set listing = uplift.fetch('select parse_filename(file) as name from glob(' ~ uplift.text(pattern) ~ ')') %}
    {% set present = listing | map(attribute='name') | list %}
    {% set stored = uplift.fetch('select content from read_text(' ~ uplift.text(pattern[:-1] ~ 'export.json') ~ ')') if 'uplift_export.json' in present %}
    {% set index = fromjson(stored[0].content, {}) if stored else {} %}
    {{ return((present, index if index is mapping and index.get('written_by') == 'uplift' else none)) }}
{% endmacro %}


{# All files that exports have written in the folder, these included. It stops where one would replace another's. #}
{% macro claim_files(folder, files) %}
    {% set present, earlier = uplift.last_export(folder) %}
    {% set is_ours = earlier is not none %}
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
