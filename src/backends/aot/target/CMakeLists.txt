ptec_layer(aot_target FOLDER . USES ptec_generate ptec_aot_delegate)
