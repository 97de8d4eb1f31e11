// Stands in for the parts of XNNPACK that Xnnpack.cmake leaves out, but that the rest refers to.

#include "xnnpack.h"
#include "xnnpack/config.h"

// With no config, a channels-first operator answers "unsupported hardware".
const struct xnn_conv_hwc2chw_config* xnn_init_f16_conv_hwc2chw_3x3c3s2_config(void) { return NULL; }
const struct xnn_conv_hwc2chw_config* xnn_init_f32_conv_hwc2chw_3x3c3s2_config(void) { return NULL; }
const struct xnn_dwconv2d_chw_config* xnn_init_f16_dwconv2d_chw_config(void) { return NULL; }
const struct xnn_dwconv2d_chw_config* xnn_init_f32_dwconv2d_chw_config(void) { return NULL; }
const struct xnn_ibilinear_chw_config* xnn_init_f16_ibilinear_chw_config(void) { return NULL; }
const struct xnn_ibilinear_chw_config* xnn_init_f32_ibilinear_chw_config(void) { return NULL; }
const struct xnn_spmm_config* xnn_init_f16_spmm_config(void) { return NULL; }
const struct xnn_spmm_config* xnn_init_f32_spmm_config(void) { return NULL; }
const struct xnn_spmm_config* xnn_init_f32_spmm2_config(void) { return NULL; }
const struct xnn_spmm_config* xnn_init_f32_spmm4_config(void) { return NULL; }
