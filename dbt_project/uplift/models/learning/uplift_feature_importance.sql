select experiment, model, arm, name as feature, value as importance, model_version
from ({{ uplift.all_model_facts() }}) as facts
where kind = 'importance'
