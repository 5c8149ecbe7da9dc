"""The system calls that solutions may make, written as name:x86-64:arm64. All others look unimplemented."""

import os

_MACHINES = {"x86_64": (1, 0xC000003E), "aarch64": (2, 0xC00000B7)}
_COLUMN, ARCHITECTURE = _MACHINES.get(os.uname().machine, (1, 0))


def _numbers(table: str) -> dict[str, int]:
    rows = (entry.split(":") for entry in table.split())
    return {row[0]: int(row[_COLUMN]) for row in rows if row[_COLUMN]}


ALLOWED = _numbers("""
    read:0:63 write:1:64 close:3:57 stat:4: fstat:5:80 lstat:6: poll:7: lseek:8:62 mmap:9:222 mprotect:10:226
    munmap:11:215 brk:12:214 rt_sigaction:13:134 rt_sigprocmask:14:135 rt_sigreturn:15:139 pread64:17:67
    pwrite64:18:68 readv:19:65 writev:20:66 access:21: pipe:22: select:23: sched_yield:24:124 mremap:25:216
    msync:26:227 madvise:28:233 dup:32:23 dup2:33: pause:34: nanosleep:35:101 getitimer:36:102 alarm:37:
    setitimer:38:103 getpid:39:172 sendfile:40:71 sendto:44:206 recvfrom:45:207 sendmsg:46:211 recvmsg:47:212
    shutdown:48:210 getsockname:51:204 getpeername:52:205 setsockopt:54:208 getsockopt:55:209 execve:59:221
    exit:60:93 wait4:61:260 uname:63:160 flock:73:32 fsync:74:82 fdatasync:75:83 ftruncate:77:46 getdents:78:
    getcwd:79:17 chdir:80:49 fchdir:81:50 rename:82: mkdir:83: rmdir:84: creat:85: link:86: unlink:87: symlink:88:
    readlink:89: umask:95:166 gettimeofday:96:169 getrlimit:97:163 getrusage:98:165 sysinfo:99:179 times:100:153
    getuid:102:174 getgid:104:176 geteuid:107:175 getegid:108:177 getppid:110:173 getpgrp:111: getgroups:115:158
    getresuid:118:148 getresgid:120:150 getpgid:121:155 getsid:124:156 rt_sigpending:127:136 rt_sigtimedwait:128:137
    rt_sigsuspend:130:133 sigaltstack:131:132 statfs:137:43 fstatfs:138:44 getpriority:140:141 arch_prctl:158:
    setrlimit:160:164 gettid:186:178 time:201: futex:202:98 sched_getaffinity:204:123 epoll_create:213:
    getdents64:217:61 set_tid_address:218:96 restart_syscall:219:128 fadvise64:221:223 clock_gettime:228:113
    clock_getres:229:114 clock_nanosleep:230:115 exit_group:231:94 epoll_wait:232: epoll_ctl:233:21 waitid:247:95
    mkdirat:258:34 newfstatat:262:79 unlinkat:263:35 renameat:264:38 linkat:265:37 symlinkat:266:36
    readlinkat:267:78 faccessat:269:48 pselect6:270:72 ppoll:271:73 set_robust_list:273:99 epoll_pwait:281:22
    eventfd2:290:19 epoll_create1:291:20 dup3:292:24 pipe2:293:59 preadv:295:69 pwritev:296:70 getcpu:309:168
    renameat2:316:276 getrandom:318:278 preadv2:327:286 pwritev2:328:287 statx:332:291 rseq:334:293
    close_range:436:436 faccessat2:439:439
""")

# These report success and do nothing. Landlock cannot keep the first eight inside the scratch folder, yet copying a
# file needs them to succeed. The last two would leave the process group, by which everything is ended.
IGNORED = _numbers("""
    chmod:90: fchmod:91:52 fchmodat:268:53 fchmodat2:452:452 utime:132: utimes:235: futimesat:261: utimensat:280:88
    setsid:112:157 setpgid:109:154
""")

REFUSED = _numbers("""
    connect:42:203 bind:49:200 listen:50:201 accept:43:202 accept4:288:242 chown:92: fchown:93:55
    lchown:94: fchownat:260:54 truncate:76:45 ptrace:101:117 setpriority:141:140
""")

# The error for which libraries have a way round.
UNSUPPORTED = _numbers("""
    fallocate:285:47 setxattr:188:5 lsetxattr:189:6 fsetxattr:190:7 getxattr:191:8 lgetxattr:192:9 fgetxattr:193:10
    listxattr:194:11 llistxattr:195:12 flistxattr:196:13
""")

# The server is asked about each of these.
CONNECTING = _numbers("socket:41:198")
STARTING = _numbers("clone:56:220 fork:57: vfork:58:")
SIGNALLING = _numbers("kill:62:129 tkill:200:130 tgkill:234:131")

# The filter looks at the arguments of these.
INSPECTED = _numbers("open:2: openat:257:56 ioctl:16:29 fcntl:72:25 socketpair:53:199 prlimit64:302:261")

# For setting the sandbox up.
SETUP = _numbers("""
    seccomp:317:277 capget:125:90 capset:126:91 prctl:157:167 memfd_create:319:279 pidfd_open:434:434
    landlock_create_ruleset:444:444 landlock_add_rule:445:445 landlock_restrict_self:446:446
""")
