// What element.cu gives scale.cu.
extern __device__ int Calls;
__device__ void scaleElement(float *Values, int Index);
void setFactor(float Value);
