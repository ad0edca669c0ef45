/* lwIP without an operating system. The benchmark rebuilds it with other values of the first three.
 */
#ifndef MEM_SIZE
#define MEM_SIZE 64000
#endif
#ifndef MEMP_NUM_TCP_SEG
#define MEMP_NUM_TCP_SEG 256
#endif
#ifndef PBUF_POOL_SIZE
#define PBUF_POOL_SIZE 256
#endif

#define NO_SYS 1
#define SYS_LIGHTWEIGHT_PROT 0
#define LWIP_NETCONN 0
#define LWIP_SOCKET 0
#define LWIP_ARP 0
#define LWIP_SINGLE_NETIF 1
#define MEM_ALIGNMENT 4
#define MEMP_NUM_TCP_PCB 256
#define TCP_SND_BUF (6 * TCP_MSS)
#define TCP_WND (6 * TCP_MSS)
/* Those checks ask for pools that hold the worst case, and the point here is to find the real need.
 */
#define LWIP_DISABLE_TCP_SANITY_CHECKS 1
