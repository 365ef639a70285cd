select experiment, model, arm, rival, metric, value as difference, se, low, high, p_value, verdict, model_version, built_at
from ({{ uplift.union_step('metrics') }}) as metrics
where rival is not null
