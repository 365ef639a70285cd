{{ uplift.effects_view('arms', 'arm, rival', ['p_value_corrected', 'verdict']) }}
