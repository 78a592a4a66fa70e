NVCC ?= $(CUDA_HOME)/bin/nvcc
FLAGS = -O2 -gencode arch=compute_80,code=[sm_80,compute_80] -lineinfo \
	-Xcompiler -Wall,-fPIC -maxrregcount=64 --default-stream per-thread

all: app app-by-gcc

%.o: %.cu
	$(NVCC) $(FLAGS) -MMD -MP -dc $< -o $@
main.o: main.c
	$(NVCC) -ccbin g++ -std=c++17 -c $<
libelement.a: element.o
	ar rcs $@ $^
app: main.o scale.o libelement.a
	$(NVCC) $(FLAGS) main.o -L. -lelement scale.o -o $@
device.o: scale.o libelement.a
	$(NVCC) $(FLAGS) -dlink $^ -o $@
app-by-gcc: main.o scale.o device.o libelement.a
	g++ $^ $(RUNTIME) -o $@

-include *.d
