select *
from ({{ uplift.union_step('model_facts', {
    'model': 'text', 'arm': 'text', 'kind': 'text', 'name': 'text', 'value': 'double', 'se': 'double',
    'units': 'bigint', 'model_version': 'integer',
}) }}) as facts
where kind in ('chosen', 'weight', 'term', 'rule', 'coefficient', 'sample')
