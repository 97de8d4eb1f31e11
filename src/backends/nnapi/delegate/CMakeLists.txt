ptec_layer(nnapi_delegate FOLDER . USES ptec_runtime ${CMAKE_DL_LIBS})
