{{ uplift.union_step('checks') }}
