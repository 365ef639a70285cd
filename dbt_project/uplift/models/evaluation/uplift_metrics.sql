select experiment, model, arm, metric, value, se, low, high, p_value, n_units, n_unscored, model_version, built_at
from ({{ uplift.union_step('metrics') }}) as metrics
where rival is null
