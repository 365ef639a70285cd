{{ uplift.union_step('balance') }}
