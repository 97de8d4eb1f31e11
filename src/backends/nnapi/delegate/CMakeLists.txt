ptec_layer(nnapi_delegate FOLDER . USES ptec_runtime ptec_drivers)
