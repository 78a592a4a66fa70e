#define KERNEL kernel void
#define GLOBAL global
#define SHARED local
#define BARRIER barrier(CLK_LOCAL_MEM_FENCE)
#define THREAD (int)get_local_id(0)
#define THREAD_Y (int)get_local_id(1)
#define THREADS (int)get_local_size(0)
#define THREADS_Y (int)get_local_size(1)
#define GROUP (int)get_group_id(0)
#define GROUP_Y (int)get_group_id(1)
#define GROUPS (int)get_num_groups(0)
#define EXP exp
#define LOG log

#include "kernels.h"
