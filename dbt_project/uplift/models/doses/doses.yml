version: 2

models:
  - name: uplift_dose_response
    description: One row per experiment, model and dose of the grid. From all of the experiment's units.
    columns:
      - &experiment {name: experiment, description: The experiment's name.}
      - &model {name: model, description: The learner's name.}
      - &dose {name: dose, description: A dose that was observed. It stands for the doses nearest to it.}
      - {name: effect, description: "The doubly robust average effect against the lowest dose, the same for every model."}
      - {name: effect_se, description: Its standard error.}
      - {name: effect_low, description: The lower end of its 95% interval.}
      - {name: effect_high, description: The upper end.}
      - {name: p_value, description: Of no effect; NULL at the lowest dose.}
      - {name: fitted_effect, description: The average of the model's predicted effects.}
      - {name: marginal_effect, description: The average slope of the model's response at this dose.}
      - {name: n_units, description: The units that got this dose or one nearest to it.}
      - {name: supported_share, description: The share of units whose like got this dose. 1 where it was randomised.}
      - &version {name: model_version, description: The stored model.}
      - &built {name: built_at, description: "When the run began, in UTC."}

  - name: uplift_dose_effects
    description: One row per experiment, model, unit, round, split and dose. Rows of training units are in-sample.
    columns:
      - *experiment
      - *model
      - &unit {name: unit_id, description: The unit's id.}
      - {name: round, description: The round of a recurring campaign; otherwise empty.}
      - {name: split, description: "`train`, `holdout` or `audience`."}
      - *dose
      - {name: effect, description: The predicted effect against the lowest dose.}
      - {name: marginal_effect, description: The slope of the unit's response at this dose.}
      - {name: probability, description: The chance that such a unit got this dose.}
      - {name: is_supported, description: "False where such units all but never got this dose, so the effect is extrapolated."}
      - *version
      - *built

  - name: uplift_dose_saturation
    description: One row per experiment and unit of the audience or, without one, of the experiment. By the first model.
    columns:
      - *experiment
      - *unit
      - {name: saturation_dose, description: The least dose that gives 90% of the ceiling.}
      - {name: ceiling, description: The best effect among the unit's supported doses.}
      - {name: is_saturated, description: "False where the saturation dose is the highest supported one, so more might add more."}
      - {name: best_dose, description: "The unit's dose under the policy `targeted`, within costs and limits."}
      - {name: best_effect, description: The predicted effect of that dose.}
      - {name: best_cost, description: Its expected cost over that of the lowest dose.}
      - *version
      - *built

  - name: uplift_dose_segments
    description: One row per experiment, segment and level, summing `uplift_dose_saturation`.
    columns:
      - *experiment
      - {name: segment, description: A declared segment; NULL for all units.}
      - {name: level, description: The segment's value.}
      - {name: n_units, description: The units.}
      - {name: saturated_share, description: The share of them that saturate within the doses observed.}
      - {name: mean_saturation_dose, description: Their mean saturation dose.}
      - {name: total_saturation_dose, description: The dose that would saturate them all.}
      - {name: mean_ceiling, description: Their mean ceiling.}
      - {name: total_ceiling, description: The most that the treatment is predicted to add.}
      - {name: mean_best_dose, description: Their mean best dose.}
      - {name: total_best_dose, description: The sum of their best doses.}
      - {name: mean_best_effect, description: The mean predicted effect of their best doses.}
      - {name: total_best_effect, description: Its sum.}
