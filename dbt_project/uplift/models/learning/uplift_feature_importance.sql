select experiment, model, arm, name as feature, value as importance, model_version
from ({{ uplift.union_step('model_facts', {
    'model': 'text', 'arm': 'text', 'kind': 'text', 'name': 'text', 'value': 'double', 'model_version': 'integer',
}) }}) as facts
where kind = 'importance'
