{{ uplift.union_step('spend_curve') }}
