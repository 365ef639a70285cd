{{ uplift.outcomes_view('select * from ' ~ ref('uplift_average_effects'), ['arm'], 'bucket is null') }}
